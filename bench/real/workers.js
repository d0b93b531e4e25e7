// Four workers answer messages, and hash each one on libuv's thread pool. usage: node workers.js MESSAGES
const { pbkdf2 } = require('node:crypto');
const { Worker, isMainThread, parentPort } = require('node:worker_threads');

if (isMainThread) {
  let total = 0;
  for (let index = 0; index < 4; index++) {
    const worker = new Worker(__filename);
    let left = Number(process.argv[2]);
    worker.on('message', (value) => {
      total += value;
      if (--left > 0) worker.postMessage(left);
      else worker.terminate();
    });
    worker.postMessage(left);
  }
  process.on('exit', () => console.log(total));
} else {
  parentPort.on('message', (value) =>
    pbkdf2(String(value), 'salt', 1, 4, 'sha256', (error, key) => {
      if (error) throw error;
      parentPort.postMessage(key.readUInt32LE());
    }));
}
