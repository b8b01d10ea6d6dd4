"""What a call, a property or an item gives: above all, whether that is a tensor."""

from paddlegrid.causes.scan.upgrade import LAYER, TENSOR, Fate
from paddlegrid.causes.scan.values import LIKELY_TENSOR, Api, Instance, Other, Value, is_tensor
from paddlegrid.schema.surface import ApiKind, Returns


def _of_tensors(names: str) -> frozenset[str]:
    return frozenset(f"{TENSOR}.{name}" for name in names.split())


# These are written in C++, and have no annotation.
_TENSOR_METHODS = _of_tensors("astype clone contiguous cpu cuda detach pin_memory to")
_TENSOR_PROPERTIES = _of_tensors("T mT data grad")


def result_of(api: Api, fate: Fate) -> Value:
    signature = fate.signature
    if signature.kind is ApiKind.CLASS:
        is_tensor_class = fate.usual_name == TENSOR
        return (
            None
            if fate.lost_part
            else Instance(TENSOR if is_tensor_class else api.path, api.is_sure)
        )
    if fate.usual_name == f"{TENSOR}.numpy":
        return Other.NUMPY
    if signature.returns is Returns.TENSOR or fate.usual_name in _TENSOR_METHODS:
        return Instance(TENSOR, api.is_sure)
    if fate.usual_name == f"{LAYER}.add_sublayer":
        return Instance(LAYER, is_sure=False)
    is_operator = "_C_ops." in fate.usual_name
    return LIKELY_TENSOR if signature.returns or is_operator else None


def property_of(api: Api, fate: Fate) -> Value:
    if fate.usual_name in _TENSOR_PROPERTIES:
        return Instance(TENSOR, api.is_sure)
    is_parameter = api.path.startswith("paddle.nn.") and api.path.endswith((".weight", ".bias"))
    return LIKELY_TENSOR if is_parameter else None


def item_of(value: Value) -> Value:
    """What is likely a tensor may be a list or a dict of them, so its items are likely ones too."""
    if is_tensor(value):
        return LIKELY_TENSOR
    if isinstance(value, Instance) and value.path.endswith((".LayerList", ".Sequential")):
        return Instance(LAYER, is_sure=False)
    return Other.NUMPY if value is Other.NUMPY else None
