vms: [{name: web, template: debian-12, user_data: "#!/bin/sh\n"}, {name: brief, ttl: 1s, template: debian-12, user_data: "#!/bin/sh\n"}]
