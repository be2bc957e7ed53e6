"""`assembly train`: train a policy."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from assembly_suite.terminal import printable
from baselines.intervals import estimate_mean
from baselines.training import api


def train(
    algorithm: Annotated[str, typer.Argument(help="ippo, mappo or qmix.")],
    env_id: Annotated[str, typer.Argument(metavar="ID", help="See `assembly list`.")],
    steps: Annotated[int, typer.Option(help="Ticks, summed over all envs.")],
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    seed: Annotated[int, typer.Option(help="Runs with different seeds share no episode.")] = 0,
    config: Annotated[Path | None, typer.Option(help="Settings, as JSON or YAML.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
) -> None:
    """Train a policy, and score it on the test instances."""
    console = Console(stderr=True)
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("training", total=steps)
            result = api.train(
                algorithm,
                env_id,
                steps=steps,
                out=out,
                seed=seed,
                config=config,
                resume=resume,
                device=device,
                progress=lambda done: bar.update(task, completed=done),
            )
    except KeyboardInterrupt:
        print("Stopped. The same command with --resume continues.", file=sys.stderr)
        raise typer.Exit(130) from None
    print(f"Trained for {result.cpu_seconds:.0f} CPU seconds into {out}. Test deliveries:")
    for mode, deliveries in (("sampled", result.sampled), ("greedy", result.greedy)):
        estimate = estimate_mean(deliveries)
        print(f"  {mode:8}{estimate.mean:.2f} ± {estimate.half_width:.2f}")
    if result.caveat:
        print(printable(result.caveat))
