"""Asks compute-sanitizer about the corpus on a real GPU, and prints its verdicts: compare.py RUN_CORPUS FOLDER"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

TOOLS = {
    "memcheck": ["--track-stream-ordered-races", "all"],
    "racecheck": [],
    "initcheck": [],
    "synccheck": [],
}
FINDING = re.compile(r"^========= (?!COMPUTE-SANITIZER|\w+ SUMMARY)\S", re.M)


def ask(job):
    tool, variant = job
    command = ["compute-sanitizer", "--tool", tool, *TOOLS[tool], "--print-limit", "0", "--show-backtrace", "no"]
    output = subprocess.run([*command, *sys.argv[1:3], variant], capture_output=True, text=True, check=False).stdout
    if "\ndone\n" not in output:
        sys.exit(f"{tool} did not finish the {variant}:\n{output[-2000:]}")
    sections = re.split(r"^case (.*)\n", output, flags=re.M)[1:]
    return {name: bool(FINDING.search(text)) for name, text in zip(sections[::2], sections[1::2])}


jobs = [(tool, variant) for tool in TOOLS for variant in ("mistakes", "twins")]
with ThreadPoolExecutor(len(jobs)) as pool:
    verdicts = dict(zip(jobs, pool.map(ask, jobs)))
for case in verdicts[jobs[0]]:
    mistake, twin = ([tool for tool in TOOLS if verdicts[tool, variant][case]] for variant in ("mistakes", "twins"))
    print(f"{case}: {', '.join(mistake) or 'missed'}" + (f" (twin blamed by {', '.join(twin)})" if twin else ""))
