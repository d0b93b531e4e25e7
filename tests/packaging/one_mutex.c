/* A program that uses nothing but a mutex. */
#include <lock2/mutex.h>

int main(void) {
  static lock2_mutex_t mutex;
  lock2_mutex_lock(&mutex);
  lock2_mutex_unlock(&mutex);
}
