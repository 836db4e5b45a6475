from .paper import save as save
from .paper import style as style
