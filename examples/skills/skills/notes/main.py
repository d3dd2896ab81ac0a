import json
import sys
from pathlib import Path

ending = json.load(sys.stdin)["ending"]
json.dump({"files": sorted(path.name for path in Path.cwd().glob(f"*.{ending}"))}, sys.stdout)
