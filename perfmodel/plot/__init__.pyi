from .correlations import correlation as correlation
from .graphs import fusion as fusion
from .lost_time import lost_time_graph as lost_time_graph
from .machines import replay as replay
from .machines import roofs as roofs
from .ownership import ownership_roofline as ownership_roofline
from .rooflines import losses as losses
from .rooflines import roofline as roofline
