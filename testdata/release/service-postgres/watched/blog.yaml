vms: [{name: web, template: debian-12, user_data: "#!/bin/sh\n"}]
