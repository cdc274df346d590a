from pathlib import Path

from workflow.suite.logs import logged
from workflow.suite.outputs import write_outputs

with logged(snakemake.log[0]):
    write_outputs(Path(snakemake.input[0]).parent)
