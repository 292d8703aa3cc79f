#pragma once

#include <pthread.h>

namespace stallmap::trace {

/// The calling thread's own T. Unlike a thread_local object it outlives main's return, because
/// exit handlers and static destructors still call CUDA.
template <class T>
T& per_thread() {
  static thread_local T* mine = nullptr;
  if (mine == nullptr) [[unlikely]] {
    static const pthread_key_t key = [] {
      pthread_key_t created{};
      pthread_key_create(&created, [](void* object) {
        mine = nullptr;
        delete static_cast<T*>(object);
      });
      return created;
    }();
    mine = new T;
    pthread_setspecific(key, mine);
  }
  return *mine;
}

}  // namespace stallmap::trace
