from .model import Model as Model
from .model_file import read_model as read_model
from .model_file import write_model as write_model
