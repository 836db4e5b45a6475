from . import plot as plot
from .compare import compare_calls as compare_calls
from .findings import find_losses as find_losses
from .ir.costing import cost_graph as cost_graph
from .ir.reading import read_graph as read_graph
from .kernels.fused.compiling import compile_graph as compile_graph
from .kernels.gemm.matmul import gemm as gemm
from .link.owners import link_owners as link_owners
from .link.sources.maps import OperatorMap as OperatorMap
from .link.sources.maps import read_map as read_map
from .link.sources.search import map_operators as map_operators
from .link.statistics.correlation import Correlation as Correlation
from .link.statistics.correlation import correlate as correlate
from .logs.reading import read_calls as read_calls
from .machine.measuring import measure_machine as measure_machine
from .machine.profile import Machine as Machine
from .machine.profile import read_machine as read_machine
from .regressions.bisecting.answer import bisect as bisect
from .regressions.events import regression_events as regression_events
from .regressions.reading import read_results as read_results
from .regressions.steps import find_regressions as find_regressions
from .replay.calls import replay_calls as replay_calls
from .reporting.performance import report as report
from .roofline import Roofline as Roofline
from .roofline import fit_roofline as fit_roofline

__version__: str
