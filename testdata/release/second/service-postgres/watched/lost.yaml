vms: [{name: web, template: missing, user_data: "#!/bin/sh\n"}]
