// cushim::api::dnn(): every function of cudnn.h, loaded at first use. No slot is null.
#pragma once

#include <cudnn.h>

#include "cushim_dnn_table.h"  // generated from the header above
