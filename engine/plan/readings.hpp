#pragma once

#include "engine/plan/input_node.hpp"
#include "engine/plan/rewrite.hpp"

namespace whilst {

/// Which records of an input are bad depends on the columns that are read. Where bad records are
/// skipped, outputs that read different columns therefore cannot share the input, or anything that
/// is made from it.
///
/// This gives each of the named inputs a node, or *reading*, for each set of columns that some
/// output reads. Outputs that share a node which must run only once share the readings below it.
/// It removes the names of the inputs that need just one.
Roots separate_readings(const Roots& roots, std::set<std::string>& inputs);

}  // namespace whilst
