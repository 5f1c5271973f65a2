#pragma once

// Everything that a host program needs.

#include <whilst/extensions.hpp>
#include <whilst/lifetime.hpp>
#include <whilst/macros.hpp>
#include <whilst/query.hpp>
#include <whilst/runtime.hpp>
#include <whilst/sql.hpp>
#include <whilst/user_operators.hpp>
