from slicetime.cli import console, options
from slicetime.output.text import table
from slicetime.plugins.manager import Plugins


def plugins(plugin: options.PluginSpecs = None) -> None:
    """List the plugins and the phases that they declare."""
    loaded = Plugins(plugin or ())
    phases = [phase.name for phase in loaded.phases()]
    rows = [
        [name, origin, "failed" if name in loaded.faults else ", ".join(loaded.hooks_of(name))]
        for name, origin in loaded.origins.items()
    ]
    listing = table([["plugin", "from", "hooks"], *rows], left=(0, 1, 2))
    console.result(f"{listing}\n\n{table([['phases:', ', '.join(phases)]], left=(0, 1))}")
