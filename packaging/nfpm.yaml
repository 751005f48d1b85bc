# The .deb. dist.sh sets the variables.
name: pipemr
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: utils
maintainer: pipemr developers
description: |
  MapReduce for the shell
  Any program that reads standard input and writes standard output is a mapper
  or a reducer. Runs pipelines and Hadoop Streaming jobs on one machine, over SSH
  or on Slurm.
suggests: [openssh-client, slurm-client]
contents:
  - src: ${TREE}
    dst: /usr
    type: tree
    expand: true
