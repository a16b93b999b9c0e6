"""Every method, in the order of the results table."""

from ttn_keras.methods.blends import GAMMA_WEIGHTED, MEAN_WEIGHTS, NEAREST_TASK
from ttn_keras.methods.constants import MEAN_LABEL, NO_MOTION
from ttn_keras.methods.derived import DERIVED
from ttn_keras.methods.fine_tuned import FEW_SHOT, SUPERVISED, TTNET_LS
from ttn_keras.methods.method import LabelledMethod, ZeroLabelMethod
from ttn_keras.methods.rendered import RENDERED
from ttn_keras.methods.ttnet import TTNET, TTNET_SHUFFLED

Method = ZeroLabelMethod | LabelledMethod

# In the order of preference for serving.
CANDIDATES: tuple[Method, ...] = SUPERVISED, FEW_SHOT, TTNET_LS, DERIVED, RENDERED, TTNET
CONTROLS: tuple[Method, ...] = (
    MEAN_LABEL,
    NO_MOTION,
    MEAN_WEIGHTS,
    NEAREST_TASK,
    GAMMA_WEIGHTED,
    TTNET_SHUFFLED,
)
METHODS = {method.name: method for method in CANDIDATES + CONTROLS}
