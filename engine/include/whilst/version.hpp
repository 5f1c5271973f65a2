#pragma once

// CMakeLists.txt reads this line.
#define WHILST_VERSION "0.1.0"
