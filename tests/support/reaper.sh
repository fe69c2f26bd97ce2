# Cleans up after one Node process, however that ends: its death closes our stdin.
# Input lines: "group <pid>", "unit <folder>", "dir <folder>", or one of those after "forget ".
declare -A held
while IFS= read -r line; do
  if [[ $line == "forget "* ]]; then
    line=${line#forget }
    held[$line]=
  else
    held[$line]=1
  fi
done

each() {
  for line in "${!held[@]}"; do
    [[ ${held[$line]} && $line == "$1 "* ]] && "$2" "${line#* }"
  done
}
end_group() { kill -KILL -- "-$1"; }
# A pid file may be stale, so the process must also run from the unit's folder.
end_watcher() {
  [[ $(<"$1/watcher.pid") =~ [0-9]+ ]] || return
  local pid=${BASH_REMATCH[0]}
  [[ $(readlink "/proc/$pid/exe" "/proc/$pid/cwd"; tr '\0' ' ' <"/proc/$pid/cmdline") == *"$1"* ]] && kill -KILL "$pid"
}
remove() { rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }; }

each group end_group
each unit end_watcher
each dir remove
