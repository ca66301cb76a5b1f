"""What the common exceptions of PyTorch and Python mean. Each cause says only what its exception proves."""

import re

# By a pattern for "Type: message". The first that fits is taken, and its groups fill the braces.
CAUSES = {
    # Devices
    r"not compiled with CUDA|[Nn]o CUDA GPUs|no NVIDIA driver|not linked with support for|'(?:MPS|CUDA)' backend": (
        "The code names a GPU itself, and not every machine has that one. Take the device from the input: x.device."
    ),
    r"on the same device": (
        "A tensor is made or left on the CPU while the rest are on the GPU. Give it the device of the input, as in "
        "device=x.device, or keep it in a buffer."
    ),
    r"'lengths' argument should be a 1D CPU": "pack_padded_sequence needs its lengths on the CPU: lengths.cpu().",
    r"can't convert .* tensor to numpy": "NumPy can't read a tensor that is on a GPU. Call .cpu() first.",
    r"MPS Tensor to float64": "A tensor on the GPU is float64, which an Apple GPU does not have. Use float32.",
    # Autograd
    r"modified by an inplace operation": (
        "A tensor that backward() needs was changed in place, by +=, an assignment to a slice, a method that ends in _ "
        "or an early optimizer step. Make a new tensor instead."
    ),
    r"leaf Variable that requires grad is being used in an in-place": (
        "A parameter is changed in place. Make a new tensor, or do it under torch.no_grad()."
    ),
    r"is a view and is being modified inplace|more than one element of the written-to tensor": (
        "A view of another tensor is changed in place. Make a new tensor instead."
    ),
    r"does not require grad and does not have a grad_fn": (
        "The loss is cut off from the parameters, by detach(), item(), argmax, no_grad() or a new torch.tensor(...)."
    ),
    r"backward through the graph a second time": (
        "backward() runs twice through one graph: it is called again, or a tensor is kept from an earlier step."
    ),
    r"grad can be implicitly created only for scalar": "The loss is not one number. Take its mean before backward().",
    r"Can't call numpy\(\) on Tensor that requires grad": "NumPy can't read a tensor with a gradient: detach() it.",
    r"'(?:float|int)' object has no attribute '(backward|item|detach)'": (
        ".{0}() is called on a Python number. It is no longer a tensor: look for an item() or a float() before it."
    ),
    # Types of tensors
    r"argument #1 'indices'|tensors used as indices must be|Expected dtype int\S* for index|only applicable to index": (
        "These indices are not whole numbers. They need the type torch.long."
    ),
    r"only supports boolean masks|expected condition to be a boolean|operator.invert\) is only implemented": (
        "The mask is not a tensor of booleans. Make it with a comparison, or with .bool()."
    ),
    r"have the same dtype|expected scalar type|Found dtype|Input type .* should be the same|can't be cast to the": (
        "Two tensors on this line have different types. Convert one, as with .float(), .long() or .to(x.dtype)."
    ),
    r"not implemented for '(Long|Int|Bool)'|could not infer output dtype": "This operation needs floats: use .float().",
    # Shapes
    r"mat1 and mat2 shapes cannot be multiplied \(\d+x(\d+) and (\d+)x": (
        "A linear layer or a product that takes {1} features gets {0}, which is the size of its input's last axis."
    ),
    r"to have (\d+) channels, but got (\d+) channels": (
        "A convolution that takes {0} channels gets {1}. Its size is wrong, or the channels are not on axis 1."
    ),
    r"Kernel size can't be greater than actual input size": (
        "The input of a convolution is shorter than its kernel: it is empty, or it is not padded enough."
    ),
    r"must be equal to input_size. Expected (\d+), got (\d+)": "A recurrent layer that takes {0} features gets {1}.",
    r"Expected hidden(?:\[\d\])? size \((\d+), \d+, \d+\), got .(?!\1,)(\d+),": (
        "The hidden state's first axis has size {1}. This recurrent layer needs {0}: one for each of its own layers "
        "and directions."
    ),
    r"Expected hidden(?:\[\d\])? size|hx should also be|hx and cx should also be": (
        "The hidden state does not fit the input. It is (layers, batch, size), and batch_first says which axis of the "
        "input is the batch."
    ),
    r"(?:batch[12]|self) must be a 3D tensor": "bmm takes exactly three axes. The @ operator takes any number.",
    r"first two dimensions of batch2": "The matrices of this product don't fit: one needs its last two axes swapped.",
    r"size of tensor a \((\d+)\) must match the size of tensor b \((\d+)\)": (
        "Two tensors on this line don't line up: one has {0} where the other has {1}. Broadcasting matches axes from "
        "the right."
    ),
    r"expanded size of the tensor|doesn't match the broadcast shape|number of sizes provided": (
        "A tensor on this line can't be broadcast to the shape that is asked for. Axes are matched from the right."
    ),
    r"Sizes of tensors must match except|stack expects each tensor|Tensors must have same number of dim": (
        "The tensors that are joined here have different shapes, or are joined along the wrong axis."
    ),
    r"view size is not compatible": "view() can't follow a transpose. Use reshape(), or call contiguous() first.",
    r"is invalid for input of size": "The new shape has a different number of elements from the tensor.",
    r"cannot reshape tensor of 0 elements|expected a non-empty list|expects a non-empty TensorList": (
        "The input is empty here, and this line needs at least one element."
    ),
    r"Dimension out of range|too many indices for tensor|invalid index of a 0-dim|len\(\) of a 0-d|over a 0-d tensor": (
        "The tensor has fewer axes than this line expects."
    ),
    r"Expected input batch_size|Expected target size|[Uu]sing a target size|Target size .* must be the same": (
        "The scores and the targets that go into the loss have shapes that don't fit each other."
    ),
    r"index out of range in self": "An embedding gets an index beyond its table: the table is too small for it.",
    r"index (-?\d+) is out of bounds for (?:dimension|axis) (\d+) with size (\d+)": (
        "An index on this line goes past the end of its axis: it is off by one, or it is used on the wrong axis."
    ),
    r"selected index k out of range": "topk is asked for more elements than there are. Limit k to their number.",
    r"Boolean value of Tensor with more than one|elements cannot be converted to Scalar|only one element tensors": (
        "A tensor with several elements is used as one number."
    ),
    r"probability tensor contains|invalid multinomial distribution|to satisfy the constraint Simplex": (
        "What is sampled from is not probabilities: it has negative numbers, as logarithms do, or it has overflowed."
    ),
    r"must be sorted in decreasing order": "pack_padded_sequence needs enforce_sorted=False for these lengths.",
    # Modules and Python
    r"cannot assign (?:module|parameters?) before Module.__init__": "Call super().__init__() before you add layers.",
    r'is missing the required "forward"': "This layer has no forward. An nn.ModuleList can't be called: loop over it.",
    r"must be Tensor, not tuple|'tuple' object has no attribute": (
        "A tuple is used as a tensor. Recurrent layers, max, sort and topk each return two things: unpack them."
    ),
    r"'(?:builtin_function_or_)?method' object|must be Tensor, not (?:builtin_function_or_)?method": (
        "A method is used without calling it: the () is missing."
    ),
    r"'NoneType'|not NoneType": "A value on this line is None: an argument left at its default, or a missing return.",
    r"NameError: name '(\w+)' is not defined": "{0} is not defined here: it is misspelled, or it is not imported.",
    r"UnboundLocalError: .*?'(\w+)'": "{0} is used before it has a value, as when a loop or a branch did not run.",
    r"AttributeError: .* has no attribute '(\w+)'": "That object has no {0}: it is misspelled, or it was never set.",
    r"ZeroDivisionError": "This line divides by zero. The divisor may be the length of something empty.",
    r"missing \d+ required (?:positional )?argument|unexpected keyword argument|positional arguments? but \d+": (
        "A call and the function's signature don't agree on the arguments."
    ),
    r"(?:too many|not enough) values to unpack": "The number of names on the left is not the number of values.",
}


def cause_of(exception: str) -> str:
    for pattern, cause in CAUSES.items():
        if match := re.search(pattern, exception):
            return cause.format(*match.groups())
    return ""
