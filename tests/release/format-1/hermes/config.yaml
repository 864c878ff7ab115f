timezone: Asia/Kolkata
