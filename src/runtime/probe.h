#include "runtime/hardware_rma.h"
