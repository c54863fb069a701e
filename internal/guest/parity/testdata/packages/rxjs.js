import { bufferCount, interval, lastValueFrom, map, take } from "rxjs";
export default await lastValueFrom(interval(1).pipe(take(4), map((n) => n * n), bufferCount(4)));
