// The process's id, and the setting up of background threads.
#pragma once

namespace headrace::system {

int process_id();

// Names the calling thread, and leaves signals to the others, since only Python's main thread acts on them.
void become_background_thread(const char* name);

}  // namespace headrace::system
