"""Usage: measure.py REPORT COMMAND... Runs the command, and writes what it and all its children cost to REPORT.

Node cannot read a child's resource usage. Also, a child inherits its parent's peak memory, so the parent must be small.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
wall = time.perf_counter() - began
with open(report, "w") as file:
    print((usage.ru_utime + usage.ru_stime) * 1000, wall * 1000, usage.ru_maxrss / 1024, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
