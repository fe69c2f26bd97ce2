#!/bin/bash
# Every hook tool, and juju-exec. Like Juju's own, it only relays: the agent parses the arguments.
LC_ALL=C
exec 3<>/dev/tcp/127.0.0.1/@PORT@ || exit 1
printf '%s\0' $# @KEY@ "${0##*/}" "$JUJU_CONTEXT_ID" "$PWD" "$@" >&3
read -r code out err <&3
if [[ $code == stdin ]]; then
  read -r -N 2000000000 text
  printf '%s\0' "$text" >&3
  read -r code out err <&3
fi
((out)) && read -r -N "$out" text <&3 && printf %s "$text"
((err)) && read -r -N "$err" text <&3 && printf %s "$text" >&2
exit "${code:-1}"
