// What the constructors that work through Go's package locale share.
"use strict";

/**
 * Holds the private state of a class whose constructor can be called without new, and so can't have private fields.
 * @template State
 */
class States {
  /** @type {WeakMap<object, State>} */
  #states = new WeakMap();

  /** @type {(instance: object, state: State) => void} */
  set(instance, state) {
    this.#states.set(instance, state);
  }

  /** @param {object} instance */
  of(instance) {
    const state = this.#states.get(instance);
    if (!state) throw new TypeError("An Intl method was called on an incompatible receiver");
    return state;
  }
}

/**
 * Gives a constructor the members of a class.
 * @param {Function} constructor
 * @param {Function} members
 */
function withMembers(constructor, members) {
  members.prototype.constructor = constructor;
  Reflect.defineProperty(constructor, "prototype", { value: members.prototype, writable: false });
}

module.exports = { States, go: natives.builtin("locale"), withMembers };
