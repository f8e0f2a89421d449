"""Offers a person who has set nothing up the ways to get a model."""

import click

from longrein.cli.output import secrets

_MENU = """\
No model is set yet. Which would you like?

  1  local     SmolLM3-3B on this machine: free and private, one 2 GB download
  2  deepseek  DeepSeek's API, with your key
  3  qwen      Qwen's API (DashScope), with your key
  4  demo      A few rules that show how it works, with no key or download
"""
_CHOICES = {
    "1": ("local", ""),
    "2": ("deepseek/deepseek-flash", "DEEPSEEK_API_KEY"),
    "3": ("qwen/qwen-plus", "DASHSCOPE_API_KEY"),
    "4": ("demo", ""),
}


def ask_for_model(config_file: str) -> tuple[str, dict[str, str]]:
    """The model's name, and its key as a setting."""
    click.echo(_MENU, err=True)
    model, variable = _CHOICES[click.prompt("Choose", type=click.Choice(list(_CHOICES)), err=True)]
    keys = {}
    lines = [f'LLM_MODEL = "{model}"']
    if variable:
        keys[variable] = key = click.prompt(f"{variable} (not shown, and not saved)", hide_input=True, err=True)
        secrets.add(key)
        lines.append(f'{variable} = "…"')
    click.echo(f"To keep this choice, put {' and '.join(lines)} in {config_file}\n", err=True)
    return model, keys
