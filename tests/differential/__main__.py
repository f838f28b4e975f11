"""Usage: python -m tests.differential FIRST LAST [CHECK ...]. The tests run the first seeds."""

import collections
import signal
import sys
import time
import traceback

from tests.differential import plain, variants

CHECKS = {check.__name__: check for check in (plain.plain, *variants.CHECKS)}
HANG, SLOW = 60, 5  # seconds


def _time_out(*_):
    raise TimeoutError


def main(first, last, *names):
    tally = collections.Counter()
    signal.signal(signal.SIGALRM, _time_out)
    for seed in range(int(first), int(last) + 1):
        for name in names or CHECKS:
            signal.alarm(HANG)
            began = time.monotonic()
            try:
                word = CHECKS[name](seed)
            except Exception:
                word = "FAILED"
                traceback.print_exc(-1, sys.stdout)
            tally[name, word] += 1
            if (seconds := time.monotonic() - began) > SLOW or word in ("FAILED", "gave up"):
                print(name, seed, word, f"{seconds:.1f} s", flush=True)
    for (name, word), count in sorted(tally.items()):
        print(f"{name}: {count} {word}")
    return any(word == "FAILED" for _, word in tally)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
