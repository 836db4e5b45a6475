"""One reader for each compiler IR. To add one, write its module and list its reader here."""

from perfmodel.ir.readers import hlo, mlir, torchscript
from perfmodel.ir.readers.fx import reader as fx

READERS = {
    reader.format: reader for reader in (torchscript.READER, hlo.READER, mlir.READER, fx.READER)
}
