"""`fewlabel methods`: the catalogue."""

from argparse import ArgumentParser, Namespace

from fewlabel.methods.catalogue import DEFAULT_LABELLER, METHODS, method_class
from fewlabel_jobs.progress import show


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="show this method's parameters")


def run(options: Namespace) -> None:
    if options.name is None:
        width = max(map(len, METHODS)) + 2
        lines = [f"{name:<{width}}{method.purpose()}" for name, method in METHODS.items()]
        lines += [
            "",
            f"The default is {DEFAULT_LABELLER}. For a method's parameters, run: fewlabel methods NAME",
        ]
    else:
        method = method_class(options.name)
        lines = [f"{method.name} ({method.estimator} in Python): {method.purpose()}", ""]
        for name, declared in method.params().items():
            lines += [
                f"--set {name}={str(declared.default).lower()}  ({declared.allowed})",
                f"    {declared.help}",
            ]
    show("\n".join(lines))
