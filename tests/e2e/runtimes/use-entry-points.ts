import * as library from "tokenwalk";
import { audit } from "tokenwalk/dataset";
import { openLesson } from "tokenwalk/lesson";

console.log(String(audit === library.audit), String(openLesson === library.openLesson));
