"""A small port for `tokwright diff`, on the files that `tokwright convert --to tiktoken` writes.

    tokwright diff gpt2 'cmd:python examples/tiktoken_port.py gpt2.tiktoken'

With `--no-lookahead` it has a common fault of ports: it leaves out the part of the split pattern
that Go's and Rust's standard regex engines cannot run.
"""

import base64
import json
import sys
from pathlib import Path

import tiktoken

ranks_path = sys.argv[1]
config = json.loads(Path(f"{ranks_path}.config.json").read_bytes())
entries = map(bytes.split, Path(ranks_path).read_bytes().splitlines())

pattern = config["pat_str"]
if "--no-lookahead" in sys.argv:
    pattern = pattern.replace(r"\s+(?!\S)|", "")

encoding = tiktoken.Encoding(
    "port",
    pat_str=pattern,
    mergeable_ranks={base64.b64decode(token): int(rank) for token, rank in entries},
    special_tokens=config["special_tokens"],
)

for line in sys.stdin:
    request = json.loads(line)
    if request["specials"] == "parse":
        ids = encoding.encode(request["text"], allowed_special="all")
    else:
        ids = encoding.encode_ordinary(request["text"])
    print(json.dumps(ids), flush=True)
