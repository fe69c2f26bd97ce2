# Makes fresh namespaces look like a node of their own, with no route out and no way to change the machine.
set -euo pipefail
if (($$ != 1)); then
  echo "Start this through tests/e2e/run.sh." >&2
  exit 1
fi
root=$(realpath "$(dirname "$0")/../../..")
busybox=$root/.tools/runtime/bin/busybox

"$busybox" hostname control-0
"$busybox" ip link set lo up
# The node's address, and that of the Service `kubernetes`.
for address in 10.0.0.11 10.96.0.1; do "$busybox" ip address add "$address/32" dev lo; done

# The checkout and the programs may lie under a folder that is about to be covered, so they are held open.
exec {held_root}<"$root" {held_programs}<"${E2E_PROGRAMS:-$root}"
for folder in /run /var/lib /var/log /tmp; do mount -t tmpfs tmpfs "$folder"; done
mkdir -p "$root" /run/programs /run/etc/{upper,work} /run/dev
mount --no-canonicalize --bind "/proc/self/fd/$held_root" "$root"
if [[ ${E2E_PROGRAMS:-} ]]; then
  mount --no-canonicalize --bind "/proc/self/fd/$held_programs" /run/programs
  export E2E_PROGRAMS=/run/programs
fi
exec {held_root}<&- {held_programs}<&-
mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work /etc
rm -f /etc/resolv.conf /etc/hosts
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
printf '127.0.0.1 localhost\n10.0.0.11 control-0\n' >/etc/hosts
# A Nova server's machine reports the server's id as its own. The kubelet reads that from the firmware, or else from this file.
rm -f /etc/machine-id
cat /proc/sys/kernel/random/uuid >/etc/machine-id
if [[ -e /sys/class/dmi/id/product_uuid ]]; then mount --bind /etc/machine-id /sys/class/dmi/id/product_uuid; fi

# Privileged pods mount /dev, and must find none of the machine's disks there.
mount -t tmpfs -o mode=755 tmpfs /run/dev
for device in null zero full random urandom tty; do cp -a "/dev/$device" /run/dev; done
# Nova makes a node for each loop device that it attaches.
if [[ -e /dev/loop-control ]]; then cp -a /dev/loop-control /run/dev; fi
mkdir /run/dev/{pts,shm,mqueue}
ln -s /proc/self/fd /run/dev/fd
ln -s pts/ptmx /run/dev/ptmx
mkfifo /run/dev/kmsg
mount --move /run/dev /dev
mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
# The kubelet reads the kernel's log, and needs a writer at its other end.
exec 9<>/dev/kmsg

# Only this namespace's own network settings stay writable. The kubelet insists on three others, and is shown its values.
for point in $(findmnt --raw --noheadings --output TARGET --submounts /sys); do mount -o remount,bind,ro "$point"; done
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  shown=$(mktemp -p /run)
  echo "${setting#*=}" >"$shown"
  mount --bind "$shown" "/proc/sys/${setting%=*}"
done
mount -o remount,bind,ro /
mount --make-rshared /

cd "$root"
# Not exec: this process must stay to reap the orphans of containers.
env -i PATH="$PATH" HOME=/run E2E_PROGRAMS="${E2E_PROGRAMS:-}" NO_COLOR="${NO_COLOR:-}" E2E_SANDBOX=1 "$@" &
wait $!
