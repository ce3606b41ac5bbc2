# No ISO storage is shared, so seeds must go to nodes other than the endpoint. Such an upload's task runs on the
# endpoint, and the node that gets the file answers "no such task".
storages:
  - {name: local, type: dir, content: [iso, vztmpl, backup]}
  - {name: local-lvm, type: lvmthin, content: [images, rootdir]}
  - {name: ceph, type: rbd, content: [images]}
