"""A transformer that answers each batch with itself, after a pause: echo_worker.py SECONDS."""

import sys
import time

for line in sys.stdin.buffer:
    time.sleep(float(sys.argv[1]))
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
