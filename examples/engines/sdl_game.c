/* An ordinary SDL2 program, which knows nothing of lock2: loader threads take requests under an SDL_mutex and an
 * SDL_cond and answer with events, while the main thread draws and SDL's audio thread mixes. */
#include <SDL.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { LOADERS = 4, FRAMES = 60, LOADS_PER_FRAME = 50 };

typedef struct requests {
  SDL_mutex *mutex;
  SDL_cond *changed;
  int pending;
  bool closed;
} requests_t;

static void check(bool ok) {
  if (ok) return;
  fprintf(stderr, "sdl_game: %s\n", SDL_GetError());
  exit(EXIT_FAILURE);
}

static bool take_request(requests_t *requests) {
  SDL_LockMutex(requests->mutex);
  while (requests->pending == 0 && !requests->closed) SDL_CondWaitTimeout(requests->changed, requests->mutex, 5);
  const bool taken = requests->pending > 0;
  if (taken) requests->pending--;
  SDL_UnlockMutex(requests->mutex);
  return taken;
}

static void post_requests(requests_t *requests, int count, bool last) {
  SDL_LockMutex(requests->mutex);
  requests->pending += count;
  requests->closed = last;
  SDL_CondBroadcast(requests->changed);
  SDL_UnlockMutex(requests->mutex);
}

static int load(void *requests) {
  while (take_request(requests)) check(SDL_PushEvent(&(SDL_Event){.type = SDL_USEREVENT}) == 1);
  return 0;
}

static void mix(void *buffers, Uint8 *stream, int length) {
  SDL_memset(stream, 0, (size_t)length);
  ++*(int *)buffers;
}

static int count_answers(void) {
  int answers = 0;
  for (SDL_Event event; SDL_PollEvent(&event);) answers += event.type == SDL_USEREVENT;
  return answers;
}

int main(void) {
  check(SDL_Init(SDL_INIT_VIDEO | SDL_INIT_AUDIO) == 0);
  SDL_Window *window = SDL_CreateWindow("sdl_game", 0, 0, 320, 200, 0);
  check(window != NULL);
  int buffers = 0;
  const SDL_AudioSpec format = {
      .freq = 48000, .format = AUDIO_S16SYS, .channels = 2, .samples = 256, .callback = mix, .userdata = &buffers};
  const SDL_AudioDeviceID audio = SDL_OpenAudioDevice(NULL, 0, &format, NULL, 0);
  check(audio != 0);
  SDL_PauseAudioDevice(audio, 0);

  requests_t requests = {.mutex = SDL_CreateMutex(), .changed = SDL_CreateCond()};
  check(requests.mutex != NULL && requests.changed != NULL);
  SDL_Thread *loaders[LOADERS];
  for (int i = 0; i < LOADERS; i++) check((loaders[i] = SDL_CreateThread(load, "loader", &requests)) != NULL);

  int answers = 0;
  for (int frame = 0, mixed = 0; frame < FRAMES || mixed == 0; frame++) {
    if (frame < FRAMES) post_requests(&requests, LOADS_PER_FRAME, frame == FRAMES - 1);
    answers += count_answers();
    SDL_LockAudioDevice(audio);
    mixed = buffers;
    SDL_UnlockAudioDevice(audio);
    check(SDL_FillRect(SDL_GetWindowSurface(window), NULL, (Uint32)frame) == 0 && SDL_UpdateWindowSurface(window) == 0);
    SDL_Delay(4);
  }

  for (int i = 0; i < LOADERS; i++) SDL_WaitThread(loaders[i], NULL);
  answers += count_answers();
  SDL_CloseAudioDevice(audio);
  SDL_DestroyCond(requests.changed);
  SDL_DestroyMutex(requests.mutex);
  SDL_DestroyWindow(window);
  SDL_Quit();
  printf("%d of %d loads answered, %d audio buffers mixed\n", answers, FRAMES * LOADS_PER_FRAME, buffers);
  return answers == FRAMES * LOADS_PER_FRAME ? EXIT_SUCCESS : EXIT_FAILURE;
}
