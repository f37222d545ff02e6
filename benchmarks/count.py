"""`count` against `transformers`' batched `apply_chat_template`, on 40,000 chats with Qwen3."""

import json
import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import SHARED, TOKWRIGHT, WORK, large_corpus, python_with, race, run, tokenizer

CHATS, CHAT_BYTES = 40_000, 3000
BATCHED = """
import json, sys
from itertools import islice
from transformers import AutoTokenizer
tokenizer, lengths = AutoTokenizer.from_pretrained(sys.argv[1]), []
with open(sys.argv[2], encoding="utf-8") as file:
    while batch := [json.loads(line)["messages"] for line in islice(file, 1000)]:
        lengths += map(len, tokenizer.apply_chat_template(batch, return_dict=False))
print(json.dumps(lengths))
"""


def qwen3() -> Path:
    (folder := WORK / "folders/qwen3-chat").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(tokenizer("qwen3"), folder / "tokenizer.json")
    config = "tokenizer_config.json"
    shutil.copyfile(SHARED / "data/tokenizers/qwen3" / config, folder / config)
    return folder


def chats() -> Path:
    """Each is consecutive lines of one language. No line of the large corpus is used twice."""
    path = WORK / "chats.jsonl"
    if path.exists():
        return path
    draw, passages = random.Random(0), []
    for file in sorted(large_corpus().glob("*.txt")):
        lines, size, wanted = [], 0, CHAT_BYTES
        for line in file.read_bytes().split(b"\n"):
            lines.append(line)
            size += len(line) + 1
            if size >= wanted and len(lines) >= 7:
                passages.append(b"\n".join(lines))
                lines, size, wanted = [], 0, CHAT_BYTES * draw.lognormvariate(-0.2, 0.5)
    with path.with_suffix(".partial").open("w", encoding="utf-8") as out:
        for passage in draw.sample(passages, CHATS):
            roles = ["system"] if draw.random() < 0.3 else []
            roles += ["user", "assistant"] * draw.randint(1, 3)
            text = passage.decode().split("\n")
            cuts = [0, *sorted(draw.sample(range(1, len(text)), len(roles) - 1)), len(text)]
            messages = [
                {"role": role, "content": "\n".join(text[start:stop])}
                for role, start, stop in zip(roles, cuts, cuts[1:], strict=False)
            ]
            out.write(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")
    return path.with_suffix(".partial").rename(path)


def main() -> None:
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
        folder, corpus = qwen3(), pool.submit(chats).result()
    count = [*TOKWRIGHT, "count", folder, "--corpus", corpus, "--format", "json"]
    listed = run([*count, "--per-document"]).json()["documents"]  # This compiles the kernels too.
    peer = [python_with("transformers", "jinja2"), "-c", BATCHED, folder, corpus]
    title = f"{CHATS:,} chats, {corpus.stat().st_size / 1e6:.0f} MB, Qwen3"
    _, theirs = race(title, {"tokwright count": count, "apply_chat_template": peer}).values()
    ours = [length for document in listed for length in document["tokens"].values()]
    wrong = sum(a != b for a, b in zip(ours, json.loads(theirs.output), strict=True))
    print(f"    {sum(ours):,} tokens; {wrong} lengths differ")


if __name__ == "__main__":
    main()
