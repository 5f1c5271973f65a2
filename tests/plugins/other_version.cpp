// What a plugin for another version shows: that version, and a need for code that is not there.

extern "C" {

void whilst_code_of_another_version();

const char* whilst_plugin_version() { return "0.0.0-other"; }
void whilst_plugin_add(void* /*extensions*/) { whilst_code_of_another_version(); }
}
