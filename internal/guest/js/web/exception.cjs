// DOMException.
"use strict";

/** The names that have a number, each with its constant, from 1 on. Three numbers have only the constant. */
const LEGACY = `IndexSizeError:INDEX_SIZE :DOMSTRING_SIZE HierarchyRequestError:HIERARCHY_REQUEST WrongDocumentError:WRONG_DOCUMENT
InvalidCharacterError:INVALID_CHARACTER :NO_DATA_ALLOWED NoModificationAllowedError:NO_MODIFICATION_ALLOWED NotFoundError:NOT_FOUND
NotSupportedError:NOT_SUPPORTED InUseAttributeError:INUSE_ATTRIBUTE InvalidStateError:INVALID_STATE SyntaxError:SYNTAX
InvalidModificationError:INVALID_MODIFICATION NamespaceError:NAMESPACE InvalidAccessError:INVALID_ACCESS :VALIDATION
TypeMismatchError:TYPE_MISMATCH SecurityError:SECURITY NetworkError:NETWORK AbortError:ABORT URLMismatchError:URL_MISMATCH
QuotaExceededError:QUOTA_EXCEEDED TimeoutError:TIMEOUT InvalidNodeTypeError:INVALID_NODE_TYPE DataCloneError:DATA_CLONE`;

/** @type {Map<string, number>} */
const codes = new Map();

class DOMException extends Error {
  /** @param {string | { name?: string, cause?: unknown } | null} name */
  constructor(message = "", name = "Error") {
    const options = typeof name === "object" && name !== null ? name : undefined;
    super(message, options);
    const value = options ? (options.name ?? "Error") : name;
    Object.defineProperty(this, "name", { value: `${value}`, configurable: true, writable: true });
  }

  get code() {
    return codes.get(this.name) ?? 0;
  }
}

for (const [i, entry] of LEGACY.replaceAll("\n", " ").split(" ").entries()) {
  const [name, constant] = entry.split(":");
  if (name) codes.set(name, i + 1);
  for (const owner of [DOMException, DOMException.prototype]) {
    Object.defineProperty(owner, `${constant}_ERR`, { value: i + 1, enumerable: true });
  }
}
Object.defineProperty(DOMException.prototype, Symbol.toStringTag, { value: "DOMException", configurable: true });

module.exports = { DOMException };
