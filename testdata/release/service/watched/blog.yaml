vms: [{name: web, template: debian-12, ttl: 36500d, user_data: "#!/bin/sh\n"}]
