import json
import sys

json.dump({"words": len(json.load(sys.stdin)["text"].split())}, sys.stdout)
