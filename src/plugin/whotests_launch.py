"""Stands in for `python` under a custom command, where PYTHONPATH may not arrive.

`python whotests_launch.py -m module ...` is `python -m module ...` with our packages importable.
"""

import os
import runpy
import sys


def main() -> None:
    packages = os.path.dirname(os.path.abspath(__file__))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), packages]))
    sys.path[:1] = [os.getcwd(), packages]
    sys.argv = sys.argv[2:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
