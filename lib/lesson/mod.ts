/** `tokenwalk/lesson`: what a notebook needs to choose its model and check its claims, and the parts of a checker. */
export { attempt } from "./attempt.ts";
export { difference, type Exercise, exercise, same, trials } from "./exercises/checks.ts";
export { type Lesson, openLesson } from "./lesson.ts";
export { say } from "./wording.ts";
