// Tells the host in which order lines went to stdout and stderr, which two pipes can't.
"use strict";

/**
 * Gives the function to call before each write to descriptor 1 or 2.
 * @param {Bridge} bridge
 * @param {number} turns How often the host may be told.
 * @returns {OutputWatcher}
 */
module.exports = (bridge, turns) => {
  let current = 1;
  let lines = 0;
  return (fd, data) => {
    const newline = /** @type {never} */ (typeof data === "string" ? "\n" : 10);
    let ended = 0;
    for (let at = data.indexOf(newline); at >= 0; at = data.indexOf(newline, at + 1)) ended++;
    if (ended > 0 && fd !== current && turns-- > 0) {
      bridge.send(`"method":"turn","params":${lines}`);
      [current, lines] = [fd, 0];
    }
    lines += ended;
  };
};
