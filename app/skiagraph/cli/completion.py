"""`skiagraph completion SHELL`: the code that makes Tab complete commands and options."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish", "powershell"])
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = """Put one of these in the shell's start-up file:
  eval "$(skiagraph completion bash)"
  eval "$(skiagraph completion zsh)"
  skiagraph completion fish | source
  skiagraph completion powershell | Out-String | Invoke-Expression"""


def run(args: argparse.Namespace) -> None:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["skiagraph"], shell=args.shell))
