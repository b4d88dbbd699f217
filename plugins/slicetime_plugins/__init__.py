"""The plugins that come with slicetime. They import only its public names."""

BUNDLED = ("x264", "in_flight", "utilisation", "throughput")
