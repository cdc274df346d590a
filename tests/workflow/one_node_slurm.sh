#!/usr/bin/env bash
# Runs a command beside a one-node Slurm. Start it in fresh network, host-name and process
# namespaces: the daemons then see only loopback, and end with it.
set -euo pipefail
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod 755 "$state"
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo

mkdir "$state"/{controller,node,bin}
export SLURM_CONF="$state/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/none
SelectType=select/cons_tres
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

# Snakemake's job steps drop every SLURM_ variable, the configuration's path among them.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$state/bin/srun"
chmod +x "$state/bin/srun"
export PATH="$state/bin:$PATH"

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --log-file "$state/munge.log" --seed-file "$state/munge.seed"
slurmctld
slurmd
for _ in $(seq 30); do
    sinfo --noheader --format %t | grep -q idle && break
    sleep 1
done
"$@"
