/** `tokenwalk/lesson`: what a notebook needs to choose its model, check its claims and set exercises. */
export { attempt } from "./attempt.ts";
export { type Lesson, openLesson } from "./lesson.ts";
