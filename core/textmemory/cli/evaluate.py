"""The command that measures the memory on a user's own chats."""

from argparse import Namespace
from pathlib import Path

import textmemory
from textmemory.cli.arguments import EMBEDDER, ENCODING, LLM, Argument, command, filled, whole
from textmemory.cli.console import CommandError, Console, counted
from textmemory.cli.layout import Row
from textmemory.cli.opening import embedder, llm


@command("evaluate", "Measure on your own chats what a model is given.", *LLM, *EMBEDDER)
@Argument("file", metavar="FILE", type=filled, help="chats and their probes, as JSON Lines")
@Argument("--max-tokens", metavar="N", type=whole, default=1000, help="the budget (default: 1000)")
@ENCODING
def evaluate(args: Namespace, console: Console) -> None:
    from textmemory import evaluation

    chats = evaluation.read_chats(Path(args.file).expanduser(), args.encoding)
    model = embedder(args.embedder, args.embedder_url) if args.embedder else None
    extractor = llm(args) if args.llm else None
    with textmemory.TextMemory(embedder=model, llm=extractor) as memory, console.progress("Evaluating") as progress:
        by_budget, failed = evaluation.evaluate(memory, chats, [args.max_tokens], progress)
    scores = evaluation.scores(by_budget[args.max_tokens])
    ours = [trial for trial in by_budget[args.max_tokens] if trial.system == evaluation.OURS]
    misses = [trial for trial in ours if trial.missed or trial.leaked]
    totals = {"chats": len(chats), "probes": len(ours), "max_tokens": args.max_tokens}
    listed = [{name: getattr(trial, name) for name in ("chat", "probe", "missed", "leaked")} for trial in misses]
    console.result({**totals, "scores": scores, "misses": listed, "failed": failed})

    for trial in misses:
        console.say(f"Chat {trial.chat}: {trial.probe}")
        console.say(*trial.missed, label="  missed  ")
        console.say(*trial.leaked, label="  leaked  ")
    if misses:
        console.say("")
    console.say(f"{counted(len(ours), 'probe')} in {counted(len(chats), 'chat')}, at {args.max_tokens:,} tokens:")
    rows = [Row((name, _percent(s.given), _percent(s.left_out), f"{s.tokens:,.0f}")) for name, s in scores.items()]
    console.table(("", "NEEDED, GIVEN", "UNWANTED, LEFT OUT", "MEAN TOKENS"), rows)
    if failed:
        raise CommandError(
            f"{counted(len(failed), 'extraction')} failed, so the figures lack facts. {failed[0].reason}"
        )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
