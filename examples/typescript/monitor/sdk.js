// The helper module that the service offers to every check, as "@monitor/sdk".

/** @param {string} reason */
export const up = (reason) => ({ healthy: true, reason });

/** @param {string} reason */
export const down = (reason) => ({ healthy: false, reason });

/**
 * TOKEN is a placeholder. hutch puts in the real value on the way to the tenant's own host.
 * @param {string} url
 */
export const get = (url) => fetch(url, { headers: { authorization: `Bearer ${process.env.TOKEN}` } });
